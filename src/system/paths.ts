import { dirname, isAbsolute, resolve, sep } from 'node:path'
import { platform } from './platform'

/** Whether `path` is `folder` or lies below it. Both are absolute and normalised. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)
}

/** Does not normalise, because `link/..` is the parent of the link's target. */
export function pathFrom(folder: string, path: string): string {
  const usual = platform.usualPath(path)
  return isAbsolute(usual) ? usual : folder + sep + path
}

/** A path as a person, a model or a command writes it, made absolute and normal. */
export function resolveFrom(folder: string, path: string): string {
  return resolve(folder, platform.usualPath(path))
}

/** Patterns use `/` on every system. */
export function slashed(path: string): string {
  return path.replaceAll(sep, '/')
}

/** Replaces every mention of a folder in a text, but not of another whose name merely begins the same. */
export function replaceFolder(text: string, from: string, to: string): string {
  return text.split(from).reduce((before, after) => before + (/^[\w.-]/.test(after) ? from : to) + after)
}

/** The folders that hold these paths, as far as they lie below `root`. */
export function foldersAbove(paths: Iterable<string>, root: string): Set<string> {
  const folders = new Set<string>()
  for (const path of paths) {
    for (let up = dirname(path); up !== root && !folders.has(up) && isWithin(root, up); up = dirname(up))
      folders.add(up)
  }
  return folders
}
