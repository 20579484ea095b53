import { realpathSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { Refusal } from '../../../protocol/errors'

function realFolder(path: string): string | undefined {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ? realpathSync.native(path) : undefined
}

/** The real path of a folder in which work is about to start. */
export function existingProject(path: string): string {
  const project = realFolder(path)
  if (!project) throw new Refusal(`The folder ${path} does not exist. Choose another, or put it back.`)
  return project
}

/** The name under which a project's runs are stored. Its folder may be gone. */
export function storedProject(path: string | undefined): string | undefined {
  return path && (realFolder(path) ?? resolve(path))
}
