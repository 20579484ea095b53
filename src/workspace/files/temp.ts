import { existsSync, lstatSync, mkdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { isWithin } from '../../system/paths'
import { platform } from '../../system/platform'
import type { WorkspaceMethods } from '../interface'

type Method = WorkspaceMethods['temp']

/** On Linux a sandbox shows the run's temp folder as `/tmp` too, so that is what a model may mean by a path there. */
export function locateTemp(scratch: string, { path, sandboxed }: Method['params']): Method['result'] {
  mkdirSync(scratch, { recursive: true })
  const folder = realpathSync.native(scratch)
  const [, top, inner] = /^(\/tmp(?:\/[^/]+|$))(.*)$/s.exec(path) ?? []
  if (platform.sandbox !== 'bubblewrap' || !top || isWithin(folder, path)) return { folder, path }
  const inside = join(folder, top.slice('/tmp'.length), inner ?? '')
  const entry = existsSync(inside) ? lstatSync(inside) : undefined
  // Folders and empty files may be only the places where the sandbox mounts the real ones.
  const isWritten = entry?.isFile() && entry.size > 0
  const isOnlyInside = top === '/tmp' ? sandboxed : !existsSync(top) && (entry || sandboxed)
  return { folder, path: isWritten || isOnlyInside ? inside : path }
}
