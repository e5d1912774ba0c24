"""A small folder in CVSBench's layout, with the field names that its script reads."""

import json

from tests.crossview.places import noise

TRUTH = [75.0, 75.0, 150.0, 150.0]
ROOFS = ["A) Flat roof", "B) Gabled roof", "C) Arched/curved roof", "D) Mixed/unclear roof form"]


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def write_release(root, with_cvusa_images=True):
    """Eight choices and four boxes."""
    scenes = ("0000001", "0000002")
    for scene in scenes if with_cvusa_images else ():
        noise(root / f"cvusa/data/bingmap/{scene}.jpg", (750, 750))
        noise(root / f"cvusa/data/streetview/{scene}.jpg", (1232, 224))
    for name in (
        *("data/street/0839/1.jpg", "data/street/0839/2.jpg", "data/satellite/0839/0839.jpg"),
        *(
            "data/satellite_arrow/0839/view_1_annotated.jpg",
            "gs_view/arrow_select/0839_view1_L1.jpg",
        ),
        "gs_view/arrow_street/0839_1_arrow_sv.jpg",
    ):
        noise(root / "fov" / name, (512, 512))

    def views(scene):
        return {
            "source_image": f"D:\\old\\cvusa\\data\\streetview\\{scene}.jpg",
            "target_image": f"cvusa/data/bingmap/{scene}.jpg",
        }

    roof = {"question": "Which roof?", "options": ROOFS}
    write_lines(
        root / "cvusa/g2s/Ground2Sat_VQA_test.jsonl",
        [{"img_id": s, **views(s), **roof, "answer": k} for s, k in zip(scenes, "AC", strict=True)],
    )
    hidden = {"question": "Hidden?", "options": {"B": "Not occluded", "A": "Occluded"}}
    write_lines(
        root / "cvusa/s2g/Sat2Ground_VQA_test.jsonl",
        [{"img_id": scenes[0], **views(scenes[0]), "questions": [{**hidden, "answer": "B"}]}],
    )
    levels = [
        {"level": 3, "question": "Find the boxed house.", "answer": TRUTH},
        {"level": 4, "question": "Find the white house.", "region_hint": "top-left"},
    ]
    shared = {"task": "Ground2Sat", "dataset": "cvusa", "questions": levels, "target_bbox": TRUTH}
    write_lines(
        root / "cvusa/gs_grounding/Ground2Sat_5level_test.jsonl",
        [{"img_id": s, **views(s), "source_bbox": [280, 90, 340, 130], **shared} for s in scenes],
    )
    symmetry = {"question": "Symmetric?", "options": [{"A": "Symmetric"}, {"B": "Not symmetric"}]}
    building = {"sample_id": "0839", "view_id": 1}
    street = {"street_path": "fov/test_street/0839/1.jpg"}
    write_lines(
        root / "fov/g2s/Ground2Sat_VQA_test.jsonl",
        [
            {**building, **street, **symmetry, "view_id": 0, "answer": "A"},
            {**building, **street, **roof, "category": "roof", "answer": "D"},
        ],
    )
    ground = {"question": "Underfoot?", "options": ["A) Asphalt", "B) Grass"], "answer": "A"}
    arrow = {"sat_path": "fov/data/satellite_arrow/0839/view_1_annotated.jpg"}
    write_lines(
        root / "fov/s2g/Sat2Ground_VQA_test.jsonl",
        [{**building, **arrow, **ground, "category": "ground_mat"}],
    )
    for name, options in (("select", [f"Arrow {k}" for k in "ABCD"]), ("street", list("ABCD"))):
        record = {**building, "question": "Which?", "options": options, "answer": "C"}
        write_lines(root / f"fov/gs_view/arrow_{name}_test.jsonl", [record])
    return root
