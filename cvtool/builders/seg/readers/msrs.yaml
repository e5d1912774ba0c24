title: MSRS
layout: |
  {train,test}/vi/00001D.png
  {train,test}/ir/00001D.png
  {train,test}/Segmentation_labels/00001D.png
tags: {group: general, viewpoint: ground}
classes: mfnet
official:
  names: [unlabelled, car, person, bike, curve, car_stop, guardrail, color_cone, bump]
