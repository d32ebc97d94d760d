"""What people do to a result: correct its ROI, accept it, or exclude it."""
