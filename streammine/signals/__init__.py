"""Change-point detection on the sales of every item and pair. Nothing here does I/O or reads a clock.

Start at `watch`, which takes a look at one window, and `evaluation`, which tests what that look suspects.
`stream/detection.py` calls them.

look        Screening a window's items by a tally of their sales, and evaluating the few that stand out.
row         A basket's place in the window, oldest first.
exposure    The lines of other items sold in some rows. Rates are per exposure and not per hour, so a quiet day is
            merely a short one.
baseline    The rate that there would have been without a change.
LLR         The log likelihood ratio of a change against none.
candidate   The likeliest start of a rise, fall or stop, before seasons and earlier changes are allowed for.
episode     A confirmed change, from its start to its end. It *stands* until it has ended.
trail       The sales of a standing signal's items, from which its count is kept up.
chain-wide  Found in the pooled windows of all stores, and reported once for them all.
"""
