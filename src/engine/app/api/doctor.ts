import type { doctorApi } from '../../../protocol/api/doctor'
import type { Served } from '../../../protocol/api/endpoint'
import type { Core } from '../core'
import { storedProject } from './projects'

export function serveDoctor(core: Core): Served<typeof doctorApi> {
  return { doctor: async ({ project }) => (await import('../doctor/examine')).examine(core, storedProject(project)) }
}
