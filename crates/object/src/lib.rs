//! Containers of GPU code, and AMD code objects.
