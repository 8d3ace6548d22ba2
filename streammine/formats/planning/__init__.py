"""Decides from the start of an input how all of it is to be read.

Start at `plan`, which says what is decided and has an example, and then at `text`, which takes these steps in order:

    documents                     Is it JSON, and where do the records lie?
    tables                        Is one of the first rows a header, and what is a row beneath it?
    headerless                    If not, can each line safely be taken for a basket?

The rest serve those three:

    fields, customers, unread     which column holds what
    money, json_money, pricing    which columns give a line's net amount, and how
    names, vendors                what a header says, in any language or in a known export
    sample, priced_sample, shapes what the cells show
    origin                        the input's name and settings
"""
