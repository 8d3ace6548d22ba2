"""Change-point detection on the sales of every item and pair. Nothing here does I/O or reads a clock.

Start at `evaluation`, which has the method and an example. `stream/detection/` decides when it runs.

    schedule, monitor, screening        when to look at a window, and which few items may have changed
    source, sales, series               the window's baskets; as rows by item; as the levels of one item or pair
    scan, pair_scan, candidates         where each most likely changed
    onset, baseline, routines, pooled   whether that is real, and news
    history, ending, dating, figures    what is known already, when a change ends, and its dates and sums
    episodes, episode_log, dormant      what is kept between looks: the changes,
    running_totals, assortment, money   and their sales
    sentences, ranges, listing          signals for people

look        Screening a window's items by their counts in a few periods, and evaluating those that stand out.
lookback    How much of the window is read: all of it, or the last four weeks of a longer one.
row         A basket's index among those that are read, oldest first.
exposure    The lines of other items sold in some rows. Rates are per exposure and not per hour, so a quiet day is
            merely a short one.
series      The time series of one item's or pair's sales and exposure.
baseline    The rate that there would have been without a change.
LLR         The log likelihood ratio of a change against none.
candidate   The likeliest start of a rise, fall or stop, before seasons and earlier changes are allowed for.
episode     A confirmed change, from its start to its end. It *stands* until it has ended.
dormant     Said of an item's stop that stands while the window has no trace of the item. Looks and ticks pass it by.
story       A signal, with the `over` that closes it if there is one.
chain-wide  Found in the pooled windows of all stores, and reported once for them all.
"""
