// How far a repository's history has been searched for secret files, so that a long one is gone through only once.
// It names objects, and holds no secret.
import { hash } from 'node:crypto'
import { mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import { writeAtomic } from '../../system/atomic-write'
import { readJsonObject } from '../../system/documents'
import { SECRET_FILE_GLOBS, smallText } from '../../system/sensitive-paths'
import type { Repository } from '../sandbox/survey'

const search = z.object({
  /** The commits whose history has been gone through. */
  tips: z.array(z.string()),
  /** The versions of secret files in it, each as its id and the file's name. */
  blobs: z.array(z.tuple([z.string(), z.string()])),
})
export type Search = z.output<typeof search>

/** A search no longer holds once other names count as secret files, or a shallow clone has been deepened. */
export function searchFile(home: string, { common }: Repository): string {
  const terms = [common, SECRET_FILE_GLOBS, smallText(join(common, 'shallow'))]
  return join(home, 'history-searches', `${hash('sha256', JSON.stringify(terms)).slice(0, 32)}.json`)
}

export function keptSearch(file: string): Search {
  return search.safeParse(readJsonObject(file, [])).data ?? { tips: [], blobs: [] }
}

export function keepSearch(file: string, made: Search): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    writeAtomic(file, JSON.stringify(made))
  } catch {
    // The next search starts further back.
  }
}
