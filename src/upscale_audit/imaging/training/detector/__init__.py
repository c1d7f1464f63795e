"""Makes the detector's weights from folders of photographs."""
