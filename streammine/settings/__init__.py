"""The one definition of every flag, configuration key and environment variable.

A setting is a field of a pydantic model. Fields come in small *groups*, such as the window or the thresholds, and the
model of a command (`commands`, `batch`) inherits from each group that it takes. `cli/flags.py` makes the flags and the
help from that model. Every value may be given as people type it (`values`):

>>> from streammine.settings.stream import StreamSettings
>>> settings = StreamSettings(window="28d", min_support="0.5%")
>>> settings.window, settings.step, settings.min_support
(datetime.timedelta(days=28), datetime.timedelta(days=1), Fraction(1, 200))
"""
