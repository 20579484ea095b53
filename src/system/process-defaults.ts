// Imported first by every entry point.
import { platform } from './platform'

// Electron would treat a project's `*.asar` file as a folder. Nothing of ours is in one.
Object.assign(process, { noAsar: true })
Object.assign(process.env, platform.ownVariables)
