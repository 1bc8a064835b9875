"""The words of the simulated questions and lessons."""

# For each type of question: ways to put it, then ways for a lesson to name it.
TYPES = {
    "side": (
        (
            "Is the {a} to the left of the {b}?",
            "From the camera's point of view, is the {a} right of the {b}?",
            "Does the {a} appear on the left side of the {b}?",
        ),
        ("judging which side one object is on", "a question asks about left and right"),
    ),
    "depth": (
        (
            "Is the {a} closer to the camera than the {b}?",
            "Is the {a} farther away than the {b}?",
            "Would you say the {a} is nearer to the viewer than the {b}?",
        ),
        ("comparing how far away two objects are", "a question asks about depth"),
    ),
    "count": (
        (
            "Are there more {a}s than {b}s?",
            "Is the number of {a}s greater than the number of {b}s?",
            "If you count them, do the {a}s outnumber the {b}s?",
        ),
        ("comparing two counts", "a question asks how numerous objects are"),
    ),
    "height": (
        (
            "Is the {a} taller than the {b}?",
            "In real life, is the {a} shorter than the {b}?",
            "Does the height of the {a} exceed that of the {b}?",
        ),
        ("comparing real heights", "a question asks which object is taller"),
    ),
    "fit": (
        (
            "Can the {a} fit behind the {b}?",
            "Is there enough room to put the {a} beside the {b}?",
            "Would the {a} fit in the gap by the {b}?",
        ),
        ("deciding whether an object fits somewhere", "a question asks about free space"),
    ),
    "facing": (
        (
            "Is the {a} facing the {b}?",
            "Is the front of the {a} turned toward the {b}?",
            "Does the {a} face away from the {b}?",
        ),
        ("working out which way an object faces", "a question asks about orientation"),
    ),
}
GERMAN = {
    "side": ("Ist {a} links von {b}?", "Befindet sich {a} rechts von {b}?"),
    "depth": ("Ist {a} näher an der Kamera als {b}?", "Ist {a} weiter entfernt als {b}?"),
    "count": ("Gibt es mehr {a} als {b}?", "Ist die Anzahl von {a} größer als die von {b}?"),
    "height": ("Ist {a} höher als {b}?", "Ist {a} in Wirklichkeit niedriger als {b}?"),
    "fit": ("Passt {a} hinter {b}?", "Ist neben {b} genug Platz für {a}?"),
    "facing": ("Zeigt {a} in Richtung {b}?", "Ist {a} von {b} abgewandt?"),
}
LOOKS = ("red", "blue", "white", "black", "wooden", "metal", "old", "striped")
THINGS = (
    "chair", "mug", "lamp", "sofa", "bottle", "laptop", "basket", "coffee table", "plant", "bicycle", "clock", "bowl",
    "cabinet", "pillow", "kettle", "backpack", "stool", "vase", "monitor", "suitcase", "teddy bear", "bench", "crate",
    "toaster",
)  # fmt: skip

# Each habit in two wordings.
HABITS = (
    ("find where each object meets the floor", "use the points of contact with the ground"),
    ("picture the scene from overhead", "sketch a mental map as seen from the ceiling"),
    ("take a familiar object as a ruler", "measure against something of known size"),
    ("trace the outline of each object in turn", "follow the contours of the objects one by one"),
    ("follow the lines of the room to their vanishing point", "use the perspective lines of walls and floor"),
    ("scan the picture in strips", "sweep the image systematically, band by band"),
    ("read the shadows and the lighting", "let light and shade reveal the layout"),
    ("note what overlaps what", "look for places where one object covers another"),
)
TRAPS = (
    "avoid trusting a first impression",
    "avoid relying on apparent size",
    "avoid mixing up the two objects",
    "avoid assuming a typical layout",
    "avoid being led by the wording",
)
CHECKS = (
    "confirm with a second cue",
    "test the opposite reading",
    "reread the question at the end",
    "verify both objects were found",
    "see that the steps agree",
)
BLANKS = ("look at the image with care", "think it over and do your best")
