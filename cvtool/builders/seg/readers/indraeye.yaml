title: IndraEye
layout: |
  {eo,ir}/{train,val,test}/images/<name>.jpg
  and either images/<name>.json (polygons) or annotations/<name>.png (masks)
tags: {group: slant-angle, viewpoint: slant-angle}
ignores_255: true
# The dataset defines no colours. These are for pictures.
classes:
  - {value: 0, name: background, colour: [0, 0, 0], of_interest: false,
     prompts: [road, sidewalk, building, wall, tree, grass, sky]}
  - {value: 1, name: bicycle, colour: [119, 11, 32]}
  - {value: 2, name: bus, colour: [0, 60, 100]}
  - {value: 3, name: car, colour: [0, 0, 142]}
  - {value: 4, name: cargo trike, colour: [192, 64, 0]}
  - {value: 5, name: ignore, colour: [255, 255, 255], ignored: true}
  # Only polygons tell it from the background. It takes id 5, so the other ids are the release's.
  - {value: 1000, name: backhoe loader, colour: [220, 220, 0]}
  - {value: 6, name: motorcycle, colour: [0, 0, 230]}
  - {value: 7, name: person, colour: [220, 20, 60]}
  - {value: 8, name: rickshaw, colour: [250, 170, 30]}
  - {value: 9, name: small truck, colour: [102, 102, 156]}
  - {value: 10, name: tractor, colour: [107, 142, 35]}
  - {value: 11, name: truck, colour: [0, 0, 70]}
  - {value: 12, name: van, colour: [0, 139, 139]}
official:
  names: ["background(and back-hoe)", bicycle, bus, car, cargo_trike, ignore, motorcycle, person,
    rickshaw, small_truck, tractor, truck, van]
  ids: {1000: 0}
