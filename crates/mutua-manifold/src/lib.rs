//! Information geometry from any contrast: metric, connections, curvature, geodesics and the Fisher-Rao distance.
