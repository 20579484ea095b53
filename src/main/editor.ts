import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { stat } from 'node:fs/promises'
import { delimiter, isAbsolute, join } from 'node:path'
import { shell } from 'electron'
import { messageOf, Refusal } from '../protocol/errors'
import { oneLine } from '../protocol/text'
import { platform } from '../system/platform'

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

function programFolders(env: Environment): string[] {
  // A relative folder could lie in a project, and the `zed` in sbin belongs to ZFS.
  return [...(env.PATH ?? '').split(delimiter), ...platform.editorFolders(env)].filter(
    (folder) => isAbsolute(folder) && !folder.endsWith('sbin'),
  )
}

/** The one that VISUAL or EDITOR names, else the first that is installed. */
async function findEditor(env: Environment): Promise<{ file: string; args: Arguments } | undefined> {
  const { default: which } = await import('which')
  const folders = programFolders(env)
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

function isLocal(path: string): boolean {
  // Merely looking at a network share would send it the user's Windows credentials.
  const isShare = /^[\\/]{2}(?!wsl(\$|\.localhost)[\\/])/.test(path)
  return isAbsolute(path) && !isShare
}

/** The path may come from a model, so it is only ever one argument of a known editor, and never opened by the system. */
export async function openInEditor(env: Environment, path: string, line = 1): Promise<void> {
  const shown = oneLine(path, 200)
  if (!isLocal(path)) throw new Refusal(`${shown} is not the full path of a file on this computer.`)
  const stats = await stat(path).catch(() => undefined)
  if (!stats) throw new Refusal(`There is no file ${shown}. It may have been moved or deleted.`)

  // An editor takes a folder or a workspace file as a project, whose tasks it may run.
  const editor = stats.isFile() && !/\.(code-workspace|sublime-project|ipr)$/i.test(path) && (await findEditor(env))
  if (!editor) return shell.showItemInFolder(path)
  await launch(editor.file, editor.args(path, line), env)
}

async function launch(file: string, args: string[], env: Environment, cwd?: string): Promise<void> {
  const child = spawn(file, args, { env, cwd, detached: true, stdio: 'ignore' })
  child.unref()
  await once(child, 'spawn').catch((error) => {
    throw new Refusal(`${file} could not be started: ${messageOf(error)}`)
  })
}

/** For a folder that the person asks for by name, such as the worktree of a branch. */
export async function openFolderIn(env: Environment, path: string, app: 'editor' | 'terminal'): Promise<void> {
  if (!isLocal(path) || !(await stat(path).catch(() => undefined))?.isDirectory())
    throw new Refusal(`There is no folder ${oneLine(path, 200)}.`)
  if (app === 'editor') {
    const editor = await findEditor(env)
    return editor ? launch(editor.file, [path], env) : shell.showItemInFolder(path)
  }
  const { default: which } = await import('which')
  const folders = programFolders(env).join(delimiter)
  for (const [name, ...args] of platform.terminalOpeners(env, path)) {
    const file = await which(name, { nothrow: true, path: folders })
    if (file) return launch(file, args, env, path)
  }
  throw new Refusal(`No terminal was found. Name yours in the variable TERMINAL, or open one in ${path}.`)
}
