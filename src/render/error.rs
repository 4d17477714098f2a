//! Why a frame cannot be rendered.

use crate::compose::ComposeError;
use crate::expr::NonFinite;
use crate::grid::sparse::HugeTiles;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum RenderError {
    #[error("the volume's transform is flat or not finite, so its voxels have no size")]
    FlatTransform,
    #[error(transparent)]
    Tiles(#[from] HugeTiles),
    #[error(transparent)]
    Compose(#[from] ComposeError),
    #[error("the volume's smoke spans {voxels} voxels, and the renderer takes at most {most}")]
    TooWide { voxels: i64, most: i64 },
    #[error(transparent)]
    Expression(#[from] NonFinite),
    #[error("it was cancelled")]
    Cancelled,
}
