import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { stat } from 'node:fs/promises'
import { delimiter, isAbsolute, join } from 'node:path'
import { shell } from 'electron'
import { messageOf, Refusal } from '../protocol/errors'
import { oneLine } from '../protocol/text'

type Environment = Record<string, string | undefined>
type Arguments = (path: string, line: number) => string[]

const goTo: Arguments = (path, line) => ['--goto', `${path}:${line}`]
const suffix: Arguments = (path, line) => [`${path}:${line}`]
const option: Arguments = (path, line) => ['--line', String(line), path]

/** Editors that open a window of their own, by program, in the order in which they are tried. */
const EDITORS: [program: string, args: Arguments][] = Object.entries({
  ...{ code: goTo, cursor: goTo, windsurf: goTo, codium: goTo, 'code-insiders': goTo },
  ...{ zed: suffix, zeditor: suffix, subl: suffix },
  ...{ idea: option, webstorm: option, pycharm: option, kate: option },
})

/** Where installers put editors without adding them to the PATH. */
function installFolders({ LOCALAPPDATA }: Environment): string[] {
  if (process.platform === 'darwin') {
    return ['Visual Studio Code', 'Cursor'].map((app) => `/Applications/${app}.app/Contents/Resources/app/bin`)
  }
  return LOCALAPPDATA ? ['Microsoft VS Code', 'cursor'].map((app) => join(LOCALAPPDATA, 'Programs', app)) : []
}

/** The one that VISUAL or EDITOR names, else the first that is installed. */
async function findEditor(env: Environment): Promise<{ file: string; args: Arguments } | undefined> {
  const { default: which } = await import('which')
  // A relative folder could lie in a project, and the `zed` in sbin belongs to ZFS.
  const folders = [...(env.PATH ?? env.Path ?? '').split(delimiter), ...installFolders(env)].filter(
    (folder) => isAbsolute(folder) && !folder.endsWith('sbin'),
  )
  const words = `${env.VISUAL} ${env.EDITOR}`.toLowerCase().split(/[^\w-]+/)
  const named = words.flatMap((word) => EDITORS.filter(([program]) => program === word))
  for (const [program, args] of [...named, ...EDITORS]) {
    for (const folder of folders) {
      // Windows would hand a .cmd launcher to a shell.
      const file = await which(join(folder, program), { nothrow: true, pathExt: '.EXE' })
      if (file) return { file, args }
    }
  }
  return undefined
}

/** The path may come from a model, so it is only ever one argument of a known editor, and never opened by the system. */
export async function openInEditor(env: Environment, path: string, line = 1): Promise<void> {
  const shown = oneLine(path, 200)
  // Merely looking at a network share would send it the user's Windows credentials.
  const isShare = /^[\\/]{2}(?!wsl(\$|\.localhost)[\\/])/.test(path)
  if (!isAbsolute(path) || isShare) throw new Refusal(`${shown} is not the full path of a file on this computer.`)
  const stats = await stat(path).catch(() => undefined)
  if (!stats) throw new Refusal(`There is no file ${shown}. It may have been moved or deleted.`)

  // An editor takes a folder or a workspace file as a project, whose tasks it may run.
  const editor = stats.isFile() && !/\.(code-workspace|sublime-project|ipr)$/i.test(path) && (await findEditor(env))
  if (!editor) return shell.showItemInFolder(path)
  const child = spawn(editor.file, editor.args(path, line), { env, detached: true, stdio: 'ignore' })
  child.unref()
  await once(child, 'spawn').catch((error) => {
    throw new Refusal(`${editor.file} could not be started: ${messageOf(error)}`)
  })
}
