"""`vksteps start` and `vksteps check`: judge a learner's script by what it achieves.

`runner` runs it in the trials that the chapter's goal declares, under `watch`. The verdict comes
from `failures`, `rules` and the goal's own check, which may use `results` and `drawing`. Only then
does `report` compare the script with the book's, by `text` or by `calls`, to say what to do.
"""
