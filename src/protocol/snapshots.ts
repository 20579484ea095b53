/** A file, link or folder as it once was. */
export interface Version {
  /** Git's id for its content, or for a file that is never read, a hash of its size and times. */
  id: string
  /** Permission bits. */
  mode: number | 'link'
  saved: boolean
}

export function isSameVersion(a: Version | null, b: Version | null): boolean {
  return a?.id === b?.id && a?.mode === b?.mode
}

/** The id of every version of a folder, which has only a mode. */
export const FOLDER = 'folder'

export const isFolder = (version: Version | null) => version?.id === FOLDER
export const isFile = (version: Version | null) => version !== null && !isFolder(version)

/** What one path held before and after something happened. Null stands for nothing. */
export interface Change {
  path: string
  before: Version | null
  after: Version | null
}

/** Changes to folders go along with those to files, and are not shown beside them. */
export const concernsFile = ({ before, after }: Change) => isFile(before) || isFile(after)
