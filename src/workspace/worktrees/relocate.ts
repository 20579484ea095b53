// Installed tools name the checkout by its full path. Left so, a worktree's tests would run the checkout's code.
import { readdirSync, readFileSync, readlinkSync, rmSync, type Stats, symlinkSync, writeFileSync } from 'node:fs'
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { realPathOf, statOf } from '../../system/files'
import { isWithin, replaceFolder } from '../../system/paths'
import { smallText } from '../../system/sensitive-paths'
import { inSlices } from '../snapshots/files'
import type { Survey } from './copy-tree'

/** The tops of the checkout that is copied, and of the worktree. */
export interface Move {
  from: string
  to: string
}

const MAX_SCRIPT_BYTES = 1_000_000
/** What pip, uv, Poetry, Hatch and PDM leave for an editable install. */
const EDITABLE = /(\.pth|\.egg-link|(^|[\\/])_+editable[^\\/]*\.py)$/
/** Launchers, hooks, and the records of package managers. */
const LAUNCHER_OR_RECORD =
  /[\\/]((\.?bin|Scripts|_|\.?(git)?hooks)[\\/][^\\/]+|pyvenv\.cfg|direct_url\.json|\.modules\.yaml|\.pnpm-workspace-state[^\\/]*)$/
/** Linux reads no more of a script's first line. */
const MAX_SHEBANG = 127

const moved = (path: string, { from, to }: Move) => join(to, relative(from, path))

/**
 * Has the copy at `target` lead into the worktree wherever its source leads into the checkout. Resolves with the links that
 * lead to folders outside both, which are not copies.
 */
export async function relocate(source: Survey, target: string, move: Move): Promise<string[]> {
  const outside: string[] = []
  await inSlices(suspectsIn(source, target), ([name, stats]) => {
    const [original, copy] = [source.path + name, target + name]
    if (stats.isSymbolicLink()) {
      const written = readlinkSync(original)
      const named = resolve(dirname(original), written)
      if (!isAbsolute(written) && isWithin(source.path, named)) return
      const inside = [named, realPathOf(named)].find((path) => isWithin(move.from, path))
      const wanted = inside ? relative(dirname(copy), moved(inside, move)) || '.' : named
      if (!inside && isFolder(named)) outside.push(relative(move.to, copy))
      if (wanted === readlinkSync(copy)) return
      rmSync(copy)
      symlinkSync(wanted, copy)
    } else {
      const bytes = readFileSync(original)
      if (!bytes.includes(move.from) || bytes.includes(0)) return
      rmSync(copy)
      writeFileSync(copy, relocated(bytes.toString(), move), { mode: stats.mode })
    }
  })
  return outside
}

const suspects = new WeakMap<Survey, [name: string, stats: Stats][]>()

/** The links, and the files that may name the checkout. They are the same for all the worktrees that share a survey. */
function suspectsIn(source: Survey, target: string): [name: string, stats: Stats][] {
  const mayNameCheckout = (path: string) => EDITABLE.test(path) || LAUNCHER_OR_RECORD.test(path)
  // The patterns go by the last two names of a path.
  const end = sep + join(basename(dirname(target)), basename(target))
  const found =
    suspects.get(source) ??
    [...source.entries].filter(
      ([name, stats]) =>
        stats.isSymbolicLink() || (stats.isFile() && stats.size < MAX_SCRIPT_BYTES && mayNameCheckout(end + name)),
    )
  suspects.set(source, found)
  return found
}

function isFolder(path: string): boolean {
  return Boolean(statOf(path)?.isDirectory())
}

function relocated(text: string, { from, to }: Move): string {
  const result = replaceFolder(text, from, to)
  if (!result.startsWith(`#!${to}`)) return result
  const [rest, name, options] = /^(\S*python\S*)(.*)/.exec(result.slice(2 + to.length)) ?? []
  const line = `#!${to}${rest}`
  if (!rest || !(/\s/.test(to) || line.length > MAX_SHEBANG)) return result
  // A first line can hold no path with a space. This form is a command to the shell, and a string to Python.
  return `#!/bin/sh\n'''exec' "${to}${name}"${options} "$0" "$@"\n' '''${result.slice(line.length)}`
}

/**
 * A Python outside the checkout, such as conda's, cannot be copied. These are the folders of the checkout, relative to its
 * top, that such a one has as editable installs. `PYTHONPATH` can put the worktree's before them.
 */
export function editableFolders(top: string, env: Record<string, string>): string[] {
  const { PATH = '', VIRTUAL_ENV = '', CONDA_PREFIX = '', HOME = '' } = env
  const prefixes = [...PATH.split(delimiter).map(dirname), VIRTUAL_ENV, CONDA_PREFIX, join(HOME, '.local')]
  const files = [...new Set(prefixes)]
    .filter((prefix) => isAbsolute(prefix) && !isWithin(top, prefix))
    .flatMap((prefix) => pathsIn(join(prefix, 'lib')).filter((path) => /python[\d.]+t?$/.test(path)))
    .flatMap((lib) => pathsIn(join(lib, 'site-packages')))
    .filter((path) => EDITABLE.test(path))
  const folders = files.flatMap((file) => {
    const text = smallText(file)
    if (!file.endsWith('.py')) return text.split(/\r?\n/)
    // A finder maps each package to its folder, and a search path needs the folder above.
    const mapping = /^MAPPING\b.*/m.exec(text)?.[0] ?? ''
    return [...mapping.matchAll(/: '([^']+)'/g)].map(([, path = '']) => dirname(path))
  })
  return [...new Set(folders.filter((path) => isAbsolute(path) && isWithin(top, path)))].map((path) =>
    relative(top, path),
  )
}

function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name))
  } catch {
    return []
  }
}
