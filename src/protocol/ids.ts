import { z } from 'zod'

/**
 * Names a run across the whole store. A tree's first conversation has the tree's id as its key (`k3f9a2xq`); every other
 * run adds its id within the tree (`k3f9a2xq/s3`).
 */
export const runKeySchema = z.string().min(1).max(64).brand<'RunKey'>()
export type RunKey = z.infer<typeof runKeySchema>

export function runKey(tree: string, id: string): RunKey {
  return (id === 's0' ? tree : `${tree}/${id}`) as RunKey
}

export function treeOf(key: RunKey): string {
  const slash = key.indexOf('/')
  return slash < 0 ? key : key.slice(0, slash)
}

export function idOf(key: RunKey): string {
  return key.split('/')[1] ?? 's0'
}
