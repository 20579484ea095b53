import '../system/process-defaults'
import './opener'

// Not a static import, which would be loaded before the host is started.
void import('./program')
