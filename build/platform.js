const [major, minor] = process.versions.node.split('.').map(Number)

/** Whether this Node can run the engine. If not, the one inside Electron does. */
export const nodeRunsEngine = major > 22 || (major === 22 && minor >= 19)

export const isRoot = process.getuid?.() === 0

export const hasDisplay = process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY)
