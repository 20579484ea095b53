import { dirname, isAbsolute, sep } from 'node:path'

/** Whether `path` is `folder` or lies below it. Both are absolute and normalised. */
export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)
}

/** Does not normalise, because `link/..` is the parent of the link's target. */
export function pathFrom(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path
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
