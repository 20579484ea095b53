import { realpathSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Intent } from '../protocol/desktop'

/** The absolute path that the last argument names. Run from a checkout, Electron's first argument is the app itself. */
export function folderArgument(argv: string[], fromCheckout: boolean): string | null {
  const folder = argv
    .filter((arg) => !arg.startsWith('-'))
    .slice(fromCheckout ? 2 : 1)
    .at(-1)
  return folder ? resolve(folder) : null
}

export function intentToOpen(folder: string): Intent {
  const problem = (why: string): Intent => ({
    kind: 'problem',
    message: `Cannot open ${folder}: ${why}. Choose another folder.`,
  })
  try {
    return statSync(folder).isDirectory()
      ? { kind: 'project', path: realpathSync(folder) }
      : problem('it is a file, not a folder')
  } catch (error) {
    return problem((error as NodeJS.ErrnoException).code === 'ENOENT' ? 'it does not exist' : 'it cannot be read')
  }
}
