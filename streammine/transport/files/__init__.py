"""Files and pipes as the input, and the state file that lets a run carry on where the last one ended.

inputs      finds and opens the files named on the command line
source      reads them one after another, as batches of baskets
gathering   finds the small ones that can be read together
merging     puts the baskets of several in the order of their sales
positions   knows how far each file has been read
appended    finds what a file that has grown adds to the baskets already counted
state_file  stores the window, the positions and the published rules in SQLite
transport   commits to the state file, and then publishes
"""
