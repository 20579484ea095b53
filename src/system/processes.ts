import { systemCalls } from './platform'

export function isAlive(pid: number): boolean {
  return systemCalls.signal(pid, 0)
}
