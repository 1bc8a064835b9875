"""The shape of a question: what it asks, without the things that it asks about."""

import re
from itertools import pairwise

# Each idea with the words that raise it. Opposites share an idea, since one procedure settles both.
_IDEAS = {
    "sideways": "left right leftmost rightmost horizontal horizontally",
    "vertical": "above below under underneath beneath top bottom upper lower higher highest lowest topmost "
    "vertical vertically atop",
    "depth": "behind front foreground background deeper depth",
    "nearer": "closer closest nearer nearest farther farthest further furthest",
    "distance": "distance distances how_far apart how_close",
    "beside": "beside next_to adjacent touching touch touches alongside",
    "between": "between midway",
    "inside": "inside outside contain contains within",
    "half": "half halves quadrant corner center centre middle",
    "count": "how_many count number_of",
    "more": "there_more fewer fewest as_many outnumber",
    "ratio": "ratio proportion fraction percentage times",
    "size": "size larger largest bigger biggest smaller smallest volume area how_big how_large",
    "height": "height tall taller tallest shorter shortest how_high",
    "length": "length width wide wider widest narrower how_long as_long longer longest diameter thick thicker",
    "fit": "fit fits room_for space_for enough",
    "stack": "stack stacked stacking",
    "facing": "facing face faces faced orientation oriented toward towards",
    "viewpoint": "perspective viewpoint standing stand stood sitting_at imagine of_view",
    "compass": "north south east west northeast northwest southeast southwest o'clock",
    "rotation": "rotate rotated rotates rotating rotation turn turned turns turning clockwise counterclockwise "
    "anticlockwise degrees angle",
    "motion": "move moved moves moving movement motion walk walked push pushed shifted trajectory speed",
    "route": "path route navigate collide collision bump hit obstacle",
    "hidden": "hidden hide hides occluded occlude occludes blocked blocking obscured be_visible remain_visible",
    "fall": "fall falls topple stable balance balanced support supports",
    "grasp": "grasp grasped grip gripper grab reach reachable pick_up robot",
    "sequence": "order before after sequence frames",
    "same": "correspond corresponds corresponding match matches identical",
    "mirror": "mirrored reflection reflected flipped symmetric fold folded",
    "aligned": "parallel perpendicular aligned",
    "color": "color colour colors colours",
    "form": "what_shape which_shape shape_of material made_of",
    "point": "point_to point_at pinpoint coordinates locate click",
    "vacant": "vacant empty free_space unoccupied",
}
_IDEA_OF = {cue: idea for idea, cues in _IDEAS.items() for cue in cues.split()}
_WORD = re.compile(r"[^\W\d_]+(?:'clock)?")


def shape(task: str) -> str:
    """Its ideas, in a fixed order. A question that raises none, as in another language, keeps all its words."""
    words = _WORD.findall(task.casefold())
    cues = [*words, *map("_".join, pairwise(words))]
    return " ".join(sorted({_IDEA_OF[cue] for cue in cues if cue in _IDEA_OF}) or words) or "?"
