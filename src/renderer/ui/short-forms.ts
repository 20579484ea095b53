import { formatUsd } from '../../protocol/format'
import { tildePath } from '../client/engine'

/** `$3` for a round amount, such as a limit or a price. */
export const shortUsd = (usd: number): string => formatUsd(usd).replace(/\.00$/, '')

/** Relative to `cwd` where it lies inside. */
export function shortPath(path: string, cwd: string): string {
  return path.startsWith(cwd) && /^[\\/]/.test(path.slice(cwd.length)) ? path.slice(cwd.length + 1) : tildePath(path)
}
