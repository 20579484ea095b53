import type { Check, Finding } from '../../../protocol/api/doctor'
import { messageOf } from '../../../protocol/errors'
import type { Core } from '../core'
import { checkImports } from './imports'
import { checkGit, checkSandbox, checkShell, checkStore } from './machine'
import { machineExams, serverExams } from './servers'
import { checkConfig, checkKeys, checkModel } from './settings'

/** One thing to look at. If `look` throws, the check has failed, and `advice` says what to do. */
export interface Exam {
  name: string
  advice: string
  look(): Promise<Finding> | Finding
}

/** Makes all checks side by side. None that fails keeps another from being made. */
export async function examine(core: Core, project: string | undefined): Promise<Check[]> {
  const exams = [
    checkConfig(core.config, project),
    checkKeys(core.config, project),
    checkModel(core.config, project),
    checkStore(core.config),
    checkShell(core.config),
    checkSandbox(core.hosts),
    checkGit(core.config),
    ...serverExams(core, project),
    ...machineExams(core),
  ]
  const imports = checkImports(core, project).catch((error): Check[] => [
    { name: 'imports', status: 'failed', detail: messageOf(error), advice: 'Correct the file that is named.' },
  ])
  const checks = await Promise.all(
    exams.map(async (exam) => {
      const finding = await findingOf(exam)
      return { name: exam.name, ...finding, detail: core.config.redact(finding.detail) }
    }),
  )
  return [...checks, ...(await imports)]
}

async function findingOf({ look, advice }: Exam): Promise<Finding> {
  try {
    return await look()
  } catch (error) {
    return { status: 'failed', detail: messageOf(error), advice }
  }
}
