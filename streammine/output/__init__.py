"""What the program writes to stdout and stderr, for people and for other programs.

`findings`, `explanation`, `periods` and `preview` print the result of a command, and `terminal` and `chat` show the
daemon's ticks and signals. The rest is what they write with. Users' text reaches a terminal only through
`text.printable`, and a spreadsheet only through `spreadsheet`.
"""
