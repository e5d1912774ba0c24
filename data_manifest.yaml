# What cvtool knows of each source. A dataset's `licences` are copied from here.
# A manifest of your own, in the working folder, may have a `builds` section: see docs/building.md.
sources:
  rendered:
    licence: Apache-2.0
  folder:
    licence: Not known to cvtool. The videos keep their owners' terms.
  posed:
    licence: Not known to cvtool. The videos and poses keep their owners' terms.
  camerabench:
    home: https://github.com/sy77777en/CameraBench
    licence: Labels CC BY 4.0 (Lin et al. 2025). The footage keeps its owners' terms.
  kinetics:
    home: https://github.com/cvdfoundation/kinetics-dataset
    licence: See the home page for the annotations. The footage is from YouTube and keeps its owners' terms.
  synfmc:
    home: https://github.com/FudanCVL/SynFMC
    licence: See the home page.
  llava:
    home: https://huggingface.co/datasets/lmms-lab/LLaVA-Video-178K
    licence: See the home page. The footage keeps its owners' terms.
  seg_folder:
    licence: Not known to cvtool. The images and masks keep their owners' terms.
  msrs:
    home: https://github.com/Linfeng-Tang/MSRS
    licence: None stated. The authors ask to be cited.
  mvseg:
    home: https://jiwei0921.github.io/Multispectral-Video-Semantic-Segmentation/
    licence: On request, for non-commercial research. Annotations CC BY 4.0; images from OSU, INO, KAIST and RGBT234.
  semanticrt:
    home: https://github.com/jiwei0921/SemanticRT
    licence: Non-commercial research only. Images from LLVIP, OSU and INO.
  acdc:
    home: https://acdc.vision.ee.ethz.ch/
    licence: By registration. See the home page; reported as non-commercial, with no redistribution.
  mfnet:
    home: https://www.mi.t.u-tokyo.ac.jp/static/projects/mil_multispectral/
    licence: None stated in its repository. See the home page.
  infraparis:
    home: https://ensta-u2is-ai.github.io/infraParis/
    licence: ENSTA Paris release agreement, by form.
  cart:
    home: https://data.caltech.edu/records/cks6g-ps927
    licence: CC BY-NC-SA 4.0
  uavid:
    home: https://uavid.nl
    licence: CC BY-NC-SA 4.0
  indraeye:
    home: https://github.com/airl-iisc/IndraEye
    licence: CC BY 4.0
  isprs:
    home: https://www.isprs.org/resources/datasets/benchmarks/UrbanSemLab/default.aspx
    licence: None defined. Credit the provider; passing the data on is reported to be disallowed.
  worldfloods:
    home: https://spaceml-org.github.io/ml4floods/content/worldfloods_dataset.html
    licence: CC BY-NC 4.0
  loveda:
    home: https://doi.org/10.5281/zenodo.5706578
    licence: CC BY-NC-SA 4.0, for academic use, subject to Google Earth's terms.
  openearthmap:
    home: https://zenodo.org/record/7223446
    licence: That of each region's imagery, else CC BY-NC-SA 4.0. See https://open-earth-map.org/attribution.html
