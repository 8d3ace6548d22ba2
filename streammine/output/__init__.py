"""What the program writes to stdout and stderr, for people and for other programs.

`findings`, `explanation`, `periods`, `comparison` and `preview` print the result of a command. `terminal` and `chat`
show the daemon's ticks and signals, and `briefing` opens the page and the report. The rest is what they write with.
Users' text reaches a terminal only through `text.printable`, and a spreadsheet only through `spreadsheet`.
"""
