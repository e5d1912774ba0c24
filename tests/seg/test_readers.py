"""Each reader on a fake in the real layout, with that dataset's traps."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image

from cvtool import CvtoolError
from tests.seg.fakes import UTM, Built, photo, pixels, save, save_tiff, stripes, write

KINDS = (
    *("msrs", "mvseg", "semanticrt", "acdc", "mfnet", "infraparis", "cart", "uavid", "indraeye"),
    *("isprs", "worldfloods", "loveda", "openearthmap"),
)
GREY = photo(1)[..., 0]


def build(kind, path="d", **options):
    return Built(sources={kind: path}, **options)


def tags(item, *names):
    return [item.tags[name] for name in names]


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_folder_shows_the_layout_and_where_to_get_the_data(kind):
    save("d/holiday/a.png", photo())
    write("d/download.zip", "")
    with pytest.raises(CvtoolError, match=r"(?s)should be:\n  .*/.*Unpack download.zip.*https://"):
        build(kind)
    assert not Path("out").exists()


def test_msrs():
    for split, name in (("train", "00001D"), ("test", "00002N")):
        save(f"d/{split}/vi/{name}.png", photo())
        save(f"d/{split}/ir/{name}.png", GREY)
        save(f"d/{split}/Segmentation_labels/{name}.png", stripes([0, 1, 2, 8]))
    save("d/test/Segmentation_visualize/00002N.png", photo(5))
    save("d/detection/vi/1.png", photo())
    built = build("msrs")
    assert len(built.dataset.assets) == 2 and not built.dataset.skipped
    assert built.names("00002N") == ["unlabelled", "car", "person", "bump"]
    assert (built.image("00002N", "ir") == GREY).all()
    item = built.item("00002N", "ir")
    assert (item.split, item.input) == ("test", "test/ir/00002N.png")
    assert tags(item, "time_of_day", "aligned", "group") == ["night", "true", "general"]
    assert [item.split for item in build("msrs", "d/train", out="part").items] == ["train"] * 2


def test_mfnet_keeps_thermal_that_is_stored_as_alpha():
    four = np.dstack([photo(), GREY])
    for name in ("00001D", "00001D_flip", "00002N", "00003D"):
        save(f"d/images/{name}.png", four)
    for name in ("00001D", "00001D_flip", "00002N", "00004D", "00005D"):
        save(f"d/labels/{name}.png", stripes([0, 3, 7]))
    save("d/images/00004D.png", photo())
    save("d/images/00005D.png", np.dstack([photo(), np.full_like(GREY, 255)]))
    write("d/train.txt", "00001D\n00001D_flip\n00004D\n00004D_flip\n00005D\n")
    write("d/test.txt", "\ufeff00002N\r\n\r\n")
    built = build("mfnet")
    assert (built.image("00002N") == photo()).all() and (built.image("00002N", "ir") == GREY).all()
    assert built.names("00002N", "ir") == ["unlabelled", "bike", "color cone"]
    kinds = Counter(entry.kind for entry in built.dataset.skipped)
    assert kinds == {"mirrored_copy": 1, "not_listed": 1, "bad_input": 2}
    lost, opaque = built.reasons("bad_input")
    assert "00004D.png: has 3 band(s)" in lost and "opaque alpha" in opaque
    assert built.item("00004D").tags["aligned"] == "false"


def test_mfnet_repackaged_and_without_lists():
    save("d/RGB/00001D.png", photo())
    save("d/Thermal/00001D.png", GREY)
    save("d/Label/00001D.png", stripes([1, 2]))
    built = build("mfnet")
    assert (built.image("", "ir") == GREY).all() and built.names() == ["car", "person"]
    assert built.item().split == "unsplit" and "No split lists" in built.summary.warnings[0]


def test_mvseg():
    for video, suffix, ids in (("INO_A", "jpg", [3, 6, 25]), ("KAIST_B", "png", [0, 5, 255])):
        for frame in ("00236", "00237"):
            save(f"d/data/{video}/visible/{frame}v.{suffix}", photo())
            save(f"d/data/{video}/infrared/{frame}i.bmp", GREY)
        label = Image.fromarray(stripes(ids).astype(np.uint8))
        label.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
        Path(f"d/data/{video}/label").mkdir()
        label.save(f"d/data/{video}/label/00237l.png")
    write("d/train.txt", "INO_A\n")
    write("d/test.txt", "KAIST_B\n")
    write("d/test_night.txt", "KAIST_B\n")
    built = build("mvseg")
    assert len(built.items) == 4 and not built.dataset.skipped
    assert built.names("INO_A") == ["motorcycle", "motorcyclist", "ground"]
    assert built.names("KAIST_B", "ir") == ["background", "pedestrian", None]
    assert tags(built.item("KAIST_B"), "time_of_day", "place") == ["night", "mvseg/KAIST_B"]
    assert built.item("INO_A").tags["time_of_day"] == "unknown"
    assert build("mvseg", protocol="official").names("INO_A")[:2] == ["Motorcycle"] * 2


def test_semanticrt():
    for name in ("img_00001", "img_00002_a"):
        save(f"d/SemanticRT_dataset/rgb/{name}.jpg", photo())
        save(f"d/SemanticRT_dataset/thermal/{name}.jpg", np.dstack([GREY] * 3))
        save(f"d/SemanticRT_dataset/binary_labels/{name}.png", stripes([0, 255]))
        write(f"d/__MACOSX/SemanticRT_dataset/rgb/._{name}.jpg", "junk")
    save("d/SemanticRT_dataset/labels/img_00002_a.png", stripes([0, 6, 12]))
    save("d/SemanticRT_dataset/labels/img_00001.png", stripes([0, 255]))
    write("d/SemanticRT_dataset/train.txt", "img_00001")
    for name in ("test", "test_day"):
        write(f"d/SemanticRT_dataset/{name}.txt", "img_00002_a")
    built = build("semanticrt")
    assert built.names() == ["background", "car", "person"]
    assert (built.item().split, built.item().tags["time_of_day"]) == ("test", "day")
    assert "img_00001.png: holds only 0 and 255 (384 pixels)" in built.reasons("bad_input")[0]


def test_acdc():
    frames = {"fog/val/GOPR0476": 1, "night/train/GOPR0351": 2, "snow/test/GOPR0604": 3}
    for folder, number in frames.items():
        save(f"d/rgb_anon_trainvaltest/rgb_anon/{folder}/f_{number}_rgb_anon.png", photo())
    save("d/rgb_anon_trainvaltest/rgb_anon/fog/val_ref/GOPR0476/f_1_rgb_ref_anon.png", photo())
    fog = "d/gt_trainval/gt/fog/val/GOPR0476/f_1_gt"
    save(f"{fog}_labelTrainIds.png", stripes([0, 13, 255]))
    save(f"{fog}_labelIds.png", stripes([8, 8, 8]))
    save(f"{fog}_invGray.png", stripes([0, 255]))
    save("d/gt_trainval/gt/night/train/GOPR0351/f_2_gt_labelIds.png", stripes([7, 0, 11, 33]))
    built = build("acdc")
    assert built.names("f_1") == ["road", "car", None]
    assert built.names("f_2") == ["road", None, "building", "bicycle"]
    assert tags(built.item("f_1"), "weather", "time_of_day", "viewpoint") == [
        "fog",
        "day",
        "ground",
    ]
    assert built.item("f_2").tags["time_of_day"] == "night"
    assert (len(built.dataset.assets), len(built.items), built.dataset.skipped) == (3, 2, [])
    assert built.dataset.info.datasets["acdc"]["classes"][0]["of_interest"]
    official = build("acdc", protocol="official")
    assert not official.dataset.info.datasets["acdc"]["classes"][0]["of_interest"]
    assert official.item("f_1").tags["viewpoint"] == "slant-angle"


@pytest.mark.parametrize("reprojected", ["truth_reprojected_IR", "reprojected"])
def test_infraparis(reprojected):
    frame = "test/Bièvres/t_1621535652_3"
    save(f"d/Left/{frame}.png", np.dstack([photo(), np.full_like(GREY, 255)]))
    save(f"d/semantic_segmentation_truth/{frame}_labelIds.png", stripes([7, 11, 19]))
    save(f"d/semantic_segmentation_truth/{frame}.png", photo(3))
    save(f"d/Infra/{frame}.png", stripes([8000, 8500, 9000], (15, 10)), np.uint16)
    save(f"d/semantic_segmentation_{reprojected}/{frame}_labelIds.png", stripes([0, 13], (15, 10)))
    built = build("infraparis")
    assert built.names() == ["traffic sign", "person", None] and (built.image() == photo()).all()
    assert built.names("", "ir") == ["road", "car"]
    assert built.image("", "ir")[0, ::5].tolist() == [0, 127, 255]
    assert {item.tags["aligned"] for item in built.items} == {"false"}
    official = build("infraparis", protocol="official")
    assert official.names()[2] == "bear_deer_cow" and len(official.item().options) == 21


def cart_pair(root, flight, frame):
    save(f"{root}/color/{flight}_eo-{frame}.jpg", photo())
    save(f"{root}/thermal8/{flight}_thermal-{frame}.jpg", GREY)
    save_tiff(f"{root}/thermal16/{flight}_thermal-{frame}.tiff", GREY, np.uint16)
    save(f"{root}/annotations/{flight}_mask-{frame}.png", stripes([0, 2, 1, 11]))


def test_cart():
    flight = "big_lake_2023-03-22-08-44"
    cart_pair("d/labeled_rgbt_pairs", flight, "00001")
    for frame in ("00001", "00002"):
        single = "d/labeled_thermal_singles/big_lake/2023-03-22-08-44"
        save(f"{single}/thermal8/thermal-{frame}.jpg", GREY)
        save(f"{single}/masks/pair-{frame}.png", stripes([9, 10]))
    line = "big_lake/2023-03-22-08-44/thermal16/x.tiff,big_lake/2023-03-22-08-44/masks/pair-{}.png"
    write("d/splits/rgbt_splits/rgb_val.txt", f"color/x.jpg,annotations/{flight}_mask-00001.png")
    write("d/splits/thermal_splits/random/train.txt", line.format("00002"))
    write("d/splits/thermal_splits/geographic/region/socal/test.txt", line.format("00002"))
    write("d/splits/thermal_splits/temporal/night.txt", line.format("00002"))
    built = build("cart")
    assert built.names() == [None, "bare ground", None, "person"]
    assert "thermal8" in built.item("pairs", "ir").input and len(built.reasons("also_paired")) == 1
    assert (built.item().split, built.item().tags["time_of_day"]) == ("val", "day")
    single = built.item("singles", "ir")
    assert (single.split, single.tags["time_of_day"]) == ("train", "night")
    assert built.names("singles", "ir") == ["water", "vehicles"]
    assert single.tags["place"] == built.item().tags["place"]
    assert build("cart", protocol="official").names()[::2] == ["unknown", "background"]


def test_cart_follows_its_real_lists(real):
    from cvtool.builders.seg.readers.cart import find_scenes
    from cvtool.builders.seg.tree import Tree

    shutil.copytree(real / "cart/splits", "d/splits")
    for path in Path("d/splits/rgbt_splits").iterdir():
        for name in path.read_text().replace(",", "\n").split():
            write(f"d/labeled_rgbt_pairs/{name}", "")
    tree = Tree(Path("d/labeled_rgbt_pairs").resolve(), official=False)
    found = Counter((scene.split, scene.tags["time_of_day"]) for scene in find_scenes(tree))
    assert found == {
        **{("train", "day"): 1461, ("val", "day"): 225, ("test", "day"): 237},
        **{("train", "twilight"): 270, ("val", "twilight"): 47, ("test", "twilight"): 42},
    }
    assert not tree.skipped


def test_uavid():
    colours = [(128, 0, 0), (128, 128, 0), (64, 0, 128), (64, 64, 0), (192, 0, 192), (0, 0, 0)]
    for sequence in ("uavid_val/seq16", "uavid_train/seq1", "uavid_train/seq2", "uavid_test/seq21"):
        save(f"d/{sequence}/Images/000000.png", photo())
    save("d/uavid_val/seq16/Labels/000000.png", stripes(colours))
    save("d/uavid_train/seq1/Labels/000000.png", stripes([(0, 128, 0), (128, 64, 128)]))
    save("d/uavid_train/seq2/Labels/000000.png", stripes([(0, 128, 0), (0, 0, 128)]))
    built = build("uavid")
    names = ["building", "low vegetation", "moving car", "human", "static car", "clutter"]
    assert built.names("seq16") == names and built.names("seq1/") == ["tree", "road"]
    (reason,) = built.reasons("bad_input")
    assert "seq2/Labels/000000.png: has 384 pixels of the unknown colour(s) (0, 0, 128)" in reason
    assert len(built.dataset.skipped) == 1


def test_indraeye():
    def shape(label, left, kind="polygon"):
        points = [[left, 0], [left + 3, 0], [left + 3, 23], [left, 23]]
        return {"label": label, "points": points, "shape_type": kind}

    shapes = {
        "a": [shape("Backhoe_Loader", 4), shape("ignore", 8), shape("small truck", 12)],
        "boxes": [shape("car", 4, "rectangle")],
        "odd": [shape("tram", 4)],
    }
    for name, drawn in shapes.items():
        save(f"d/eo/train/images/{name}.jpg", photo())
        write(f"d/eo/train/images/{name}.json", json.dumps({"shapes": drawn}))
    write("d/eo/train/Annotations/a.xml", "<annotation/>")
    save("d/ir/test/images/a.jpg", GREY)
    save("d/ir/test/annotations/a.png", stripes([0, 5, 12]))
    built = build("indraeye")
    assert built.names() == ["background", "backhoe loader", None, "small truck", "background"]
    assert built.names("", "ir") == ["background", None, "van"]
    assert {item.tags["aligned"] for item in built.items} == {"false"}
    boxes, odd = built.reasons("bad_input")
    assert "has a rectangle for 'car'" in boxes and "the class 'tram'" in odd
    assert build("indraeye", protocol="official").mask()[0, :16:4].tolist() == [0, 0, 5, 9]


def test_potsdam_reads_its_off_palette_tiles():
    blended = [(250, 251, 253), (3, 2, 249), (4, 250, 252), (1, 247, 6), (252, 255, 0), (251, 3, 1)]
    for area in ("4_12", "2_13"):
        save_tiff(f"d/2_Ortho_RGB/top_potsdam_{area}_RGB.tif", photo())
        save_tiff(f"d/4_Ortho_RGBIR/top_potsdam_{area}_RGBIR.tif", np.dstack([photo(), GREY]))
    save_tiff("d/3_Ortho_IRRG/top_potsdam_2_13_IRRG.tif", photo(7))
    write("d/2_Ortho_RGB/top_potsdam_2_13_RGB.tfw", "0.05\n0\n0\n-0.05\n100.025\n199.975\n")
    save_tiff("d/top_potsdam_4_12_label.tif", stripes(blended))
    save_tiff("d/top_potsdam_2_13_label.tif", stripes([(255, 255, 255)]))
    save_tiff("d/eroded/top_potsdam_2_13_label_noBoundary.tif", stripes([(0, 0, 0)]))
    built = build("isprs")
    names = ["impervious surface", "building", "low vegetation", "tree", "car", "clutter"]
    assert built.names("4_12") == names and built.names("2_13") == names[:1]
    (warning,) = built.summary.warnings
    assert "top_potsdam_4_12_label.tif: 768 pixels are off the palette" in warning
    assert (built.item("4_12").split, built.item("2_13").split) == ("train", "test")
    assert (built.image("4_12", "ir") == np.dstack([GREY, photo()[..., :2]])).all()
    assert (built.image("2_13", "ir") == photo(7)).all()
    assert built.dataset.assets[0].transform == pytest.approx([0.05, 0, 100, 0, -0.05, 200])


def test_vaihingen_is_infrared_and_its_labels_share_its_file_names():
    for area in (1, 2):
        save_tiff(f"d/top/top_mosaic_09cm_area{area}.tif", photo())
    complete = "d/ISPRS_semantic_labeling_Vaihingen_ground_truth_COMPLETE"
    save_tiff(f"{complete}/top_mosaic_09cm_area2.tif", stripes([(0, 0, 255), (255, 0, 0)]))
    save_tiff("d/dsm/dsm_09cm_matching_area2.tif", GREY)
    for area in (1, 9):
        eroded = stripes([(0, 255, 0), (0, 0, 0)])
        save_tiff(f"d/eroded/top_mosaic_09cm_area{area}_noBoundary.tif", eroded)
    built = build("isprs")
    assert {item.tags["modality"] for item in built.items} == {"ir"}
    assert built.names("area2", "ir") == ["building", "clutter"]
    assert built.names("area1", "ir") == ["tree", None]
    assert "area9" in built.reasons("not_listed")[0] and "eroded" in built.summary.warnings[0]
    with pytest.raises(CvtoolError, match="has no Vaihingen"):
        build("vaihingen", protocol="official")


def test_worldfloods_in_both_label_versions():
    bands = np.ones((24, 32, 15)) * np.arange(1, 16) * 350
    bands[:, 28:, :13] = 0
    for split in ("train", "test"):
        save_tiff(f"S2_data/{split}/S2/{split}_event.tif", bands, np.uint16, **UTM)
    save_tiff("S2_data/train/gt/train_event.tif", stripes([0, 1, 2, 3]), **UTM)
    both = [(0, 0), (1, 1), (1, 2), (2, 0), (1, 1), (2, 2), (1, 0), (1, 1)]
    save_tiff("S2_data/test/gt/test_event.tif", stripes(both), **UTM)
    built = build("worldfloods", "S2_data")
    assert built.names("train") == [None, "land", "water", "cloud", None]
    assert built.names("test") == [None, "land", "water", "cloud", "land", "cloud", None]
    # Bands 3, 2, 1 and 7, 3, 2 are 0.4, 0.3, 0.2 and 0.8, 0.4, 0.3 of white.
    assert built.image("test")[0, 0].tolist() == [102, 76, 51]
    assert built.image("test", "ir")[0, 0].tolist() == [204, 102, 76]
    official = build("worldfloods", "S2_data", protocol="official")
    # 255 x (2800 / 6482.4415, 1400 / 6230.6826, 700 / 6552.1705), cut to whole numbers.
    assert official.image("test", "ir")[0, 0].tolist() == [110, 57, 27]
    assert official.mask("train").shape == (1024, 1024)
    assert official.mask("train")[0, :40:8].tolist() == [255, 0, 1, 2, 255]


def test_worldfloods_takes_splits_from_its_real_list(real):
    name = "EMSR286_08ITUANGONORTH_DEL_MONIT02_v1_observed_event_a.tif"
    save_tiff(f"d/S2/{name}", np.ones((24, 32, 13)), np.uint16)
    save_tiff(f"d/gt/{name}", stripes([1, 2]))
    shutil.copy(real / "worldfloods/train_test_split_original_dataset.json", "d")
    assert build("worldfloods").item().split == "test"


def test_loveda_ids_are_lowered_exactly_once():
    save("d/Val/Urban/images_png/3514.png", photo())
    save("d/Val/Urban/masks_png/3514.png", stripes([0, 1, 2, 7]))
    save("d/Test/Rural/images_png/4191.png", photo())
    built = build("loveda")
    assert built.names() == [None, "background", "building", "agriculture"]
    assert built.mask()[0, ::8].tolist() == [255, 0, 1, 6]
    assert (built.item().split, built.item().tags["subset"]) == ("val", "urban")
    assert not built.dataset.skipped
    assert build("loveda", protocol="official").mask()[0, ::8].tolist() == [0, 1, 2, 7]


def test_openearthmap_and_its_sar_release():
    save_tiff("d/port_a_piment/images/port_a_piment_3.tif", photo(), **UTM)
    save_tiff("d/port_a_piment/labels/port_a_piment_3.tif", stripes([0, 1, 8]), **UTM)
    save_tiff("d/palu/labels/palu_1.tif", stripes([1]))
    write("d/val.txt", "port_a_piment_3.tif\npalu_1.tif\naachen_1.tif\n")
    save_tiff("sar/test/rgb_images/TestArea_001.tif", photo())
    save_tiff("sar/test/sar_images/TestArea_001.tif", GREY)
    save_tiff("sar/test/labels/TestArea_001.tif", stripes([4, 6]))
    built = Built(sources={"openearthmap": ["d", "sar"]})
    assert built.names("port") == [None, "bareland", "building"]
    assert "palu_1" in built.reasons("missing_file")[0] and len(built.dataset.skipped) == 2
    assert "aachen_1" in built.reasons("listed_but_absent")[0]
    assert built.names("", "sar") == ["road", "water"] and (built.image("", "sar") == GREY).all()


def test_real_msrs_and_mfnet(real, street):
    import cvtool

    items = cvtool.load(street).items
    assert Counter((i.category, i.split) for i in items if i.tags["modality"] == "ir") == {
        **{("msrs", "test"): 20, ("mfnet", "train"): 3, ("mfnet", "val"): 4, ("mfnet", "test"): 4}
    }
    for item in items:
        source, stored = pixels(real / item.category / item.input), pixels(street / item.media[0])
        if item.category == "mfnet":
            source = source[..., 3] if item.tags["modality"] == "ir" else source[..., :3]
        folder = "labels" if item.category == "mfnet" else "test/Segmentation_labels"
        mask = pixels(real / item.category / folder / Path(item.input).name)
        assert np.array_equal(source, stored) and np.array_equal(mask, pixels(street / item.answer))
    assert sum(i.tags["time_of_day"] == "night" for i in items if i.category == "msrs") == 20


def test_real_loveda_and_openearthmap(real):
    built = Built(sources={"loveda": real / "loveda", "openearthmap": real / "openearthmap"})
    names = [built.item("0.png").options[index] for index in np.unique(built.mask("0.png"))]
    assert names == ["background", "building", "road", "water", "agriculture"]
    assert (built.mask("1.png") + 1 == pixels(real / "loveda/Train/Rural/masks_png/1.png")).all()
    koeln = built.dataset.assets[-1]
    assert (koeln.split, koeln.mask, koeln.crs) == ("val", None, "EPSG:25832")
    assert len(built.reasons("listed_but_absent")) == 4999
    with (
        rasterio.open(real / "openearthmap" / koeln.input) as source,
        rasterio.open(built.root / koeln.media["rgb"].path) as stored,
    ):
        assert source.bounds == stored.bounds and (source.read() == stored.read()).all()
