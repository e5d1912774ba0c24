sources:
  slider:
    title: Clips from a camera slider
    benchmark: dsi
    licence: CC0 1.0
    redistributable: true
    layout: <name>.mp4, with the slider's <name>.json beside it
    steps:
      - Copy the takes from the slider's card, or draw some with `python -m cvtool_slider.sample takes`.
