// The bash of Git for Windows: where it is, how a line reaches it unchanged, and what its paths mean.
import { win32 } from 'node:path'
import { Refusal } from '../../protocol/errors'
import type { Argv, CommandInput, SystemCalls } from './interface'

const { basename, dirname, join } = win32

const isFullPath = (path: string) => /^([a-z]:[\\/]|\\\\)/i.test(path)
/** The `bash.exe` in these starts WSL: another system, where no path means what it was judged to mean. */
const isWsl = (path: string) => /^(system32|sysnative|windowsapps)$/i.test(basename(dirname(path)))

/** The PATH is never searched for bash itself, since it leads to WSL's first. */
export function findGitBash({ env, exists }: SystemCalls): string {
  const named = env.OFFSHOOT_BASH?.replaceAll('"', '')
  if (named) {
    if (isWsl(named)) throw new Refusal(`OFFSHOOT_BASH names ${named}, which starts WSL. Name Git's bin\\bash.exe.`)
    if (!isFullPath(named) || !exists(named))
      throw new Refusal(`OFFSHOOT_BASH names ${named}, which is not the full path of a file.`)
    return named
  }
  const under = (folder: string | undefined, inner: string) => (folder ? [join(folder, inner)] : [])
  // A relative folder could lie in a project.
  const withGit = (env.PATH ?? '')
    .split(';')
    .map((folder) => folder.replaceAll('"', ''))
    .filter((folder) => isFullPath(folder) && exists(join(folder, 'git.exe')))
  const installations = [
    // Git is in `cmd`, `bin` or `mingw64\bin` of its installation, or else is a shim of scoop's.
    ...withGit.flatMap((folder) => ['..', '../..', '../apps/git/current'].map((way) => join(folder, way))),
    ...[env.ProgramFiles, env['ProgramFiles(x86)']].flatMap((folder) => under(folder, 'Git')),
    ...under(env.LOCALAPPDATA, 'Programs/Git'),
    ...[env.SCOOP, ...under(env.USERPROFILE, 'scoop')].flatMap((folder) => under(folder, 'apps/git/current')),
  ]
  // The one in `bin` puts the Unix tools on the PATH before it starts the one in `usr\bin`.
  const found = installations.find((root) => ['bin', 'usr/bin'].every((bin) => exists(join(root, bin, 'bash.exe'))))
  if (found) return join(found, 'bin/bash.exe')
  throw new Refusal(
    'Commands need the bash of Git for Windows, which was not found. Install it from https://git-scm.com, or set OFFSHOOT_BASH to the full path of its bin\\bash.exe, and start Offshoot again.',
  )
}

/**
 * Windows passes arguments as one string, which this bash splits by rules of its own: it halves doubled backslashes, and
 * expands a word that Node saw no need to quote. So the line travels in a form that has nothing to disagree about.
 */
export function bashCommand(bash: string, line: string): Argv {
  const escaped = line.replace(/["'\\\n\r\t]/g, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`)
  return [bash, '--norc', '-c', `eval -- $'${escaped}'`]
}

/** No one key ends the input of both bash's programs and Windows' own, so input that would need ending is empty. */
export function supervisedBash([bash = '', ...args]: string[], input: CommandInput, token: string): string[] {
  const script = `trap : INT; "$BASH" "$@"${input === 'open' ? '' : ' </dev/null'}; printf '\\033]${token};%s\\007' $?; sleep 60`
  return [...bashCommand(bash, script), 'bash', ...args]
}

/** `/c/a`, `/cygdrive/c/a`, `c:/a` and `\\?\C:\a` are all `C:\a`. */
export function fromBashPath(path: string, tempFolder: string): string {
  // Bash takes `..` out before it looks for a drive.
  const tidy = /^\/(?![\\/])/.test(path) ? win32.normalize(path).replaceAll('\\', '/') : path
  const [, letter, rest = ''] =
    /^(?:(?:\/proc)?\/cygdrive)?\/([a-z])(?:\/(.*))?$/is.exec(tidy) ??
    /^(?:[\\/]{2}[?.][\\/])?([a-z]):[\\/](.*)$/is.exec(tidy) ??
    []
  if (letter) return `${letter.toUpperCase()}:\\${rest.replaceAll('/', '\\')}`
  return /^\/tmp(\/|$)/.test(tidy) ? join(tempFolder, tidy.slice('/tmp'.length)) : path
}
