title: ISPRS
layout: |
  2_Ortho_RGB/top_potsdam_2_10_RGB.tif
  3_Ortho_IRRG/top_potsdam_2_10_IRRG.tif    or 4_Ortho_RGBIR
  top_potsdam_2_10_label.tif
  and for Vaihingen
  top/top_mosaic_09cm_area1.tif
  <a folder with ground_truth or gts in its name>/top_mosaic_09cm_area1.tif
tags: {group: bird's-eye, viewpoint: bird's-eye, time_of_day: day}
tiled: true
ignores_255: true
classes:
  - {value: 0, name: impervious surface, colour: [255, 255, 255]}
  - {value: 1, name: building, colour: [0, 0, 255]}
  - {value: 2, name: low vegetation, colour: [0, 255, 255]}
  - {value: 3, name: tree, colour: [0, 255, 0]}
  - {value: 4, name: car, colour: [255, 255, 0]}
  - {value: 5, name: clutter, colour: [255, 0, 0], of_interest: false}
  - {value: 255, name: eroded boundary, colour: [0, 0, 0], ignored: true}
numberings:
  mmseg: [1, 2, 3, 4, 5, 6]
  torchgeo: [1, 2, 3, 4, 5, 0]
official:
  names: [road, building, grass, tree, car, others]
  not_of_interest: [5]
  tiled: true
