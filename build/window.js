import { existsSync, statSync } from 'node:fs'
import { constants } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { ensureElectron } from './electron.js'
import { appPath, isPackaged, outDir } from './paths.js'
import { hasDisplay, isRoot } from './platform.js'
import { attempt, fail, foreground, say } from './processes.js'
import { COMMANDS } from './route.js'

/** Returns the absolute project folder, if one is named. Exits with the reason when no window can open on `args`. */
export function windowFolder([folder, ...rest], command = 'offshoot') {
  if (folder !== undefined && !(existsSync(folder) && statSync(folder).isDirectory())) {
    fail(`"${folder}" is neither a command nor a folder. The commands are: ${COMMANDS.join(', ')}.`, 2)
  }
  if (rest.length > 0) fail(`the window takes one folder, but "${rest[0]}" follows it. See \`${command} --help\`.`, 2)
  if (!hasDisplay) {
    fail(
      'there is no display to open the window on. The same agent runs in the terminal:\n' +
        `  ${command} run "Write a reading guide to this project"\n` +
        `  ${command} run --model tour "Show me around"    (scripted; needs no key)\n` +
        `  ${command} --help`,
    )
  }
  return folder && resolve(folder)
}

/** Without user namespaces or a setuid helper, Chromium aborts at start with a message meant for its developers. */
function explainSandboxAbort(electron, exitCode) {
  const aborted = [constants.signals.SIGTRAP, constants.signals.SIGABRT].includes(exitCode - 128)
  if (!aborted || isRoot || process.platform !== 'linux') return
  if (attempt(['unshare', '--user', '--map-root-user', 'true'], { stdio: 'ignore' })) return
  const helper = join(dirname(electron), 'chrome-sandbox')
  say(
    "the window needs Chromium's sandbox, and this system does not let your user create one. To allow it, run:\n" +
      `  sudo chown root '${helper}' && sudo chmod 4755 '${helper}'\n` +
      'The terminal commands work without it.',
  )
}

/** Resolves to Electron's exit code. */
export async function openWindow(folder) {
  if (!existsSync(join(outDir, 'renderer'))) fail('the window is not built yet. Run `npm run build` in the checkout.')
  const [electron, ...app] = isPackaged ? [process.execPath] : [await ensureElectron(), appPath]
  // Terminals inside other Electron apps may set this, and it would start Node in place of the window.
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: undefined }
  const command = [electron, ...(isRoot ? ['--no-sandbox'] : []), ...app, ...(folder ? [folder] : [])]
  const exitCode = await foreground(command, { env })
  explainSandboxAbort(electron, exitCode)
  return exitCode
}
