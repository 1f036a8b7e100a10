name: unweave
display_name: unweave
categories: [Image Processing, Segmentation]
contributions:
  commands:
    - id: unweave.decompose
      title: Decompose a layer into its patterns
      python_name: unweave.napari.decompose:DecomposeWidget
    - id: unweave.segment
      title: Segment a layer by texture or phase
      python_name: unweave.napari.segment:SegmentWidget
    - id: unweave.orient
      title: Find the direction of fibres and sheets in a layer
      python_name: unweave.napari.orient:OrientWidget
    - id: unweave.destripe
      title: Take stripes or rings out of a layer
      python_name: unweave.napari.destripe:DestripeWidget
    - id: unweave.motion
      title: Follow the motion between two layers, and find the strain
      python_name: unweave.napari.motion:MotionWidget
  widgets:
    - command: unweave.decompose
      display_name: Decompose
    - command: unweave.segment
      display_name: Segment
    - command: unweave.orient
      display_name: Orient
    - command: unweave.destripe
      display_name: Destripe
    - command: unweave.motion
      display_name: Motion
