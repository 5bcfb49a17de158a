import signal

# A shell starts background jobs with Ctrl-C ignored, which processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
