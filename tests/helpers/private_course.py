"""A course in which every private value contains a marker that tests can search for."""

import numpy as np
from PIL import Image

PRIVATE_MARKER = "secret"
ANSWER_KEY_TEXTS = ("forest.test - tree.test", "0.173%")
OPTIONS = "# secret comment\ntarget = 'disease'\ngroup = 'patient'\nleave_out = ['name', 'ward']\n"
HOMEWORK = """# The secret answer to step 2 is 2.
title = "Week 2"
homework = true

[[step]]
title = "Gain"
link = "dataset=heart&trees=5&cards=maps"
text = '$x^2$ ![The board](pictures/board.jpg)'
question = "What is the forest's accuracy minus the tree's?"
measure = "forest.test - tree.test"  # secret comment
tolerance = "0.173%"
explanation = "A secret explanation. ![Solution](solution.svg)"

[[step]]
title = "Choice"
link = "dataset=heart&trees=5&cards=curves"
question = "What do more trees reduce?"
choices = ["Bias", "Variance"]
answer = 2

[[step]]
title = "Challenge"
link = "dataset=heart&trees=2&cards=maps"
challenge = "Use five trees."
goals = ["trees == 5"]
free = ["trees"]
explanation = "A secret solution."

[[step]]
title = "Essay"
link = "dataset=heart&trees=2&cards=maps"
write = "Why?"
explanation = "A secret rubric."

[[step]]
title = "The end"
link = "dataset=heart&trees=2&cards=maps"
explanation = "Students see this one."
"""


def make_heart_csv():
    rng = np.random.default_rng(0)
    lines = ["Report for secret hospital", "", "name,ward,patient,age,pain,disease"]
    for index in range(90):
        age = rng.integers(30, 80)
        pain = rng.choice(["low", "medium", "high"])
        disease = "yes" if age + rng.normal(0, 12) > 55 else "no"
        lines.append(f"secret name {index},secret ward {index % 3},secret{index // 2},{age},{pain},{disease}")
    return "\n".join(lines) + "\n"


def write_private_course(directory):
    (directory / "pictures").mkdir(parents=True)
    (directory / "heart.csv").write_text(make_heart_csv())
    (directory / "heart.csv.toml").write_text(OPTIONS)
    (directory / "week2.toml").write_text(HOMEWORK)
    (directory / "solution.svg").write_text("<svg><text>secret solution</text></svg>")
    (directory / "notes.txt").write_text("secret notes")
    metadata = Image.Exif()
    metadata.update({0x0112: 6, 0x013B: "secret photographer"})  # orientation and artist
    Image.radial_gradient("L").resize((1500, 60)).save(directory / "pictures/board.jpg", exif=metadata)
    return directory


def find_private_texts(content):
    return [text for text in (PRIVATE_MARKER, *ANSWER_KEY_TEXTS) if text.encode() in content]
