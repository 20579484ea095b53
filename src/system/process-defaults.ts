// Imported first by every entry point.

// Electron would treat a project's `*.asar` file as a folder. Nothing of ours is in one.
Object.assign(process, { noAsar: true })
// Windows would look for `git` in the current folder first, which may be a project that is not trusted.
if (process.platform === 'win32') process.env.NoDefaultCurrentDirectoryInExePath = '1'
