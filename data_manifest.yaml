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
