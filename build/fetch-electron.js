// For an installation that belongs to another user, who runs this once.
import { ensureElectron } from './electron.js'

await ensureElectron()
