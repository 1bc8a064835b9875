"""Made-up rows, in each form that the seven benchmarks are published in.

Every two rows share an image. The first form of each benchmark is the one on the hub.
"""

import base64
import csv
import json
import zipfile
from pathlib import Path

import PIL.Image
import pyarrow
import pyarrow.parquet

from tests.support.photos import jpeg, saved

SIDES = ["left", "right", "front", "back"]
BOW_TIE = [(0.25, 0.5), (0.75, 0.5), (0.25, 1.0), (0.75, 1.0)]
SAT_TEST_TYPES = ["action_conseq", "goal_aim", "perspective", "ego_movement", "obj_movement"]
SAT_VAL_TYPES = ["action_consequence", "goal_aim", "perspective", "action_sequence", "obj_movement"]


def build(name, folder, rows=12, form=None):
    """Writes a copy with that many published rows, and gives the PATH for `NAME:PATH`."""
    folder = Path(folder) / name
    folder.mkdir(parents=True, exist_ok=True)
    _BUILDERS[name](folder, range(rows), form or FORMS[name][0])
    return folder


def _robospatial(folder, indexes, form):
    mask = PIL.Image.new("L", (64, 48))
    mask.paste(1, (16, 24, 40, 48))  # narrower than the hull of the points
    rows = []
    for index in indexes:
        category = ["context", "compatibility", "configuration"][index % 3]
        row = {"category": category, "img": _image(index), "depth_image": None, "mask": None}
        if category == "context":
            row["question"] = (
                f"In the image, there is a crate {index}. Pinpoint several points in front of it. Your answer should "
                "be formatted as a list of tuples, i.e. [(x1, y1), ...]. The coordinates should be between 0 and 1."
            )
            row |= {"answer": str(BOW_TIE), "mask": saved(mask)}
        else:
            row["question"] = f"Can crate {index} fit under the shelf? Answer yes or no."
            row["answer"] = ["Yes", "No"][index % 2]
        rows.append(row)
    if form == "parquet":
        for category in ("context", "compatibility", "configuration"):
            own = [row for row in rows if row["category"] == category]
            own = [row | {"img": _feature(row["img"]), "mask": _feature(row["mask"])} for row in own]
            _parquet(folder / f"data/{category}-00000-of-00001.parquet", own)
    elif form == "json":
        for index, row in enumerate(rows):
            for column in filter(row.get, ("img", "mask")):
                row[column] = _loose(folder, {f"images/{column}_{index}.png": row[column]})[0]
        _json(folder / "annotations.json", rows)
    else:
        rows = [row | {"mask": row["mask"] and _base64(row["mask"]), "image": _base64(row.pop("img"))} for row in rows]
        _tsv(folder / "RoboSpatialHome.tsv", [{key: row[key] for key in row if key != "img"} for row in rows])


def _erqa(folder, indexes, form):
    rows = []
    for index in indexes:
        question = (
            f"First: Then: Which way did gripper {index} go? Choices: A. Left. B. Right. C. Up. D. Down. "
            "Please answer directly with only the letter of the correct option and nothing else."
        )
        rows.append({
            "question_id": f"ERQA_{index + 1}",
            "question": question,
            "question_type": ["Trajectory Reasoning", "State Estimation"][index % 2],
            "answer": "ABCD"[index % 4],
            "visual_indices": [6, 12] if index % 2 == 0 else [],
            "images": [_image(index), jpeg(10_000 + index)],
        })  # fmt: skip
    if form == "parquet":
        rows = [row | {"images": list(map(_feature, row["images"]))} for row in rows]
        _parquet(folder / "data/test-00000-of-00001.parquet", rows)
    elif form == "tfrecord":
        (folder / "erqa.tfrecord").write_bytes(b"".join(map(_tfrecord, rows)))
    else:
        for row in rows:
            row["image"] = list(map(_base64, row.pop("images")))
        _tsv(folder / "ERQA.tsv", rows)


def _omni3d(folder, indexes, form):
    rows, images = [], {}
    for index in indexes:
        question, answer, answer_type = [
            (f"If shelf {index} is 2m tall, how tall is the lamp in meters?", 1.25 + index, "float"),
            (f"How many chairs are by table {index}?", index % 5, "int"),
            (f"Is lamp {index} taller than the sofa?", "yes", "str"),
            (f"Which is closer to door {index}? Options: {{sofa, tv stand}}", "tv stand", "str"),
        ][index % 4]
        name = f"ARKitScenes/Training/{index // 2}/frame.jpg"
        images[f"images/{name}"] = _image(index)
        rows.append({"image_index": "frame.jpg", "question": question, "answer_type": answer_type})
        if form == "parquet":
            rows[-1] |= {"q_index": index, "image": _feature(_image(index)), "answer": str(answer)}
        else:
            rows[-1] |= {"question_index": index, "image_filename": name, "answer": answer}
    if form == "parquet":
        _parquet(folder / "data/train-00000-of-00001.parquet", rows)
        return
    files = images | {"annotations.json": json.dumps({"questions": rows}).encode()}
    if form == "zip":
        _zip(folder / "omni3d-bench.zip", {f"omni3d-bench/{name}": content for name, content in files.items()})
    else:
        _loose(folder, files)


def _sat(folder, indexes, form):
    def rows(split, count, types, first_image):
        for index in range(count):
            images = [jpeg(first_image + index // 2)]
            yield {
                "question": f"Which way did camera {index} of the {split} set turn?",
                "answers": ["rotated left in the first frame", "rotated right"],
                "correct_answer": "rotated left in the first frame",
                "question_type": types[index % 5],
            } | ({"image_bytes": images} if form == "parquet" else {"images": list(map(_feature, images))})

    for split, count, types, first_image in [
        ("test", len(indexes), SAT_TEST_TYPES, 0),
        ("val", 3 * len(indexes), SAT_VAL_TYPES, 20_000),
    ]:
        name = f"SAT_{split}.parquet" if form == "parquet" else f"data/{split}-00000-of-00001.parquet"
        _parquet(folder / name, list(rows(split, count, types, first_image)))


def _embspatial(folder, indexes, form):
    rows = [
        {
            "data_source": "mp3d",
            "scene_id": "scene",
            "question_id": f"mp3d_{index}",
            "question": f"Which object is by bench {index}?",
            "relation": ["close", "far", "above", "under", "left", "right"][index % 6],
            "image": _base64(_image(index)),
            "answer_options": ["door", "cabinet", "table", "cart"],
            "answer": index % 4,
            "objects": [{"name": "door", "bbox": [1, 2, 3, 4]}],
        }
        for index in indexes
    ]
    if form == "json":
        _json(folder / "embspatial_bench.json", rows)
        _json(folder / "embspatial_sft.json", [{"instruction": "another schema"}])
    elif form == "parquet":
        rows = [row | {"image": _feature(base64.b64decode(row["image"])), "image_base64": row["image"]} for row in rows]
        _parquet(folder / "data/test-00000-of-00001.parquet", rows)
    else:
        for row in rows:
            row |= {"options": row.pop("answer_options"), "answer": "ABCD"[row["answer"]]}
        _tsv(folder / "EmbSpatialBench.tsv", rows)


def _site(folder, indexes, form):
    rows, images = [], {}
    for index in indexes:
        visual = {f"data/CVBench/img/{index // 2}.jpg": _image(index)}
        question, options = f"Where is cup {index}?", SIDES[: 2 + index % 3]
        if index % 4 == 0:
            visual |= {f"data/SPEC/{index}_{option}.jpg": jpeg(30_000 + index + option) for option in range(2)}
            question, options = f"Which view matches <image> from spot {index}?", ["<image>", "<image>"]
        images |= visual
        category = ["multi-view & cross-image reasoning", "spatial relationship reasoning"][index % 2]
        rows.append({"question": question, "options": options, "answer": "AB"[index % 2], "category": category})
        rows[-1] |= {"dataset": "made up", "image_path" if form == "tsv" else "visual": list(visual)}
    if form == "tsv":
        _tsv(folder / "SiteBenchImage.tsv", rows)
    else:
        _json(folder / "image_test.json", rows)
        _json(folder / "video_test.json", [rows[0] | {"visual": ["data/MLVU/1.mp4"]}])
    if form == "zip":
        _zip(folder / "data_chunked_01.zip", {"data/MLVU/1.mp4": b"a video"})
        _zip(folder / "data_chunked_02.zip", {name: images[name] for name in images if "CVBench" in name})
        _zip(folder / "data_chunked_03.zip", {name: images[name] for name in images if "SPEC" in name})
    else:
        _loose(folder, images)


def _viewspatial(folder, indexes, form):
    rows, images = [], {}
    for index in indexes:
        pair = index // 2
        name = f"val2017/{pair:012}.jpg" if pair % 2 else f"scannetv2_val/scene{pair:04}_00/original_images/0.jpg"
        images[name] = _image(index)
        choices = [f"{letter}. {side}" for letter, side in zip("ABCD", SIDES, strict=True)]
        rows.append({
            "question_type": f"{['Camera', 'Person'][index % 2]} perspective - Relative Direction",
            "image_path": [f"ViewSpatial-Bench/{name}"],
            "question": f"Where is desk {index}, seen from the door?",
            "answer": choices[index % 4],
            "choices": "\n".join(choices),
        })  # fmt: skip
    if form == "parquet":
        rows = [row | {"images": [_feature(_image(index))]} for index, row in enumerate(rows)]
        _parquet(folder / "data/test-00000-of-00001.parquet", rows)
        return
    if form == "tsv":
        for row in rows:
            row |= {"candidates": row.pop("choices").split("\n"), "answer": row["answer"][0]}
        _tsv(folder / "ViewSpatialBench.tsv", rows)
    else:
        _json(folder / "ViewSpatial-Bench.json", rows)
    if form == "zip":
        for top in ("scannetv2_val", "val2017"):
            _zip(folder / f"{top}.zip", {name: images[name] for name in images if name.startswith(top)})
    else:
        _loose(folder, images)


_BUILDERS = {
    "robospatial": _robospatial,
    "erqa": _erqa,
    "omni3d": _omni3d,
    "sat": _sat,
    "embspatial": _embspatial,
    "site": _site,
    "viewspatial": _viewspatial,
}
FORMS = {
    "robospatial": ["parquet", "json", "tsv"],
    "erqa": ["parquet", "tfrecord", "tsv"],
    "omni3d": ["parquet", "zip", "json"],
    "sat": ["parquet", "v2"],
    "embspatial": ["json", "parquet", "tsv"],
    "site": ["zip", "unpacked", "tsv"],
    "viewspatial": ["zip", "unpacked", "parquet", "tsv"],
}


def _image(index):
    return jpeg(index // 2)


def _feature(content):
    return content and {"bytes": content, "path": None}


def _base64(content):
    return base64.b64encode(content).decode()


def _loose(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return list(files)


def _zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def _json(path, rows):
    path.write_text(json.dumps(rows))


def _parquet(path, rows):
    path.parent.mkdir(exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def _tsv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["index", *rows[0]], delimiter="\t")
        writer.writeheader()
        writer.writerows(row | {"index": index} for index, row in enumerate(rows))


def _tfrecord(row):
    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def field(number, content):
        return varint(number << 3 | 2) + varint(len(content)) + content

    features = {name: field(1, field(1, row[name].encode())) for name in ("question", "answer", "question_type")}
    features["image/encoded"] = field(1, b"".join(field(1, image) for image in row["images"]))
    packed = b"".join(map(varint, row["visual_indices"]))
    features["visual_indices"] = field(3, packed and field(1, packed))
    example = field(
        1, b"".join(field(1, field(1, name.encode()) + field(2, value)) for name, value in features.items())
    )
    return len(example).to_bytes(8, "little") + bytes(4) + example + bytes(4)
