import { messageOf } from '../../../protocol/errors'
import { readSmallFile } from '../../../system/files'
import type { Watched, WatchedFiles } from '../../../system/watched-files'
import { type ConfigFile, describeFault, parseConfig } from './config-parse'
import { LastGood } from './last-good'

export interface ConfigState {
  /** While there are problems, the last good one. Absent if the file sets nothing, or has never been good. */
  config?: ConfigFile
  problems: string[]
}

export function readConfig(path: string): ConfigState & { text: string } {
  try {
    const text = readSmallFile(path)
    const { config, faults } = parseConfig(text)
    return { text, config, problems: faults.map((fault) => describeFault(path, text, fault)) }
  } catch (error) {
    return { text: '', problems: [`${path}: The file cannot be read. ${messageOf(error)}`] }
  }
}

export function watchConfig(files: WatchedFiles, home: string, path: string): Watched<ConfigState> {
  const lastGood = new LastGood(home, path)
  return files.watch<ConfigState>(path, (previous) => {
    const { text, config, problems } = readConfig(path)
    if (problems.length) return { config: previous?.config ?? lastGood.restore(text), problems }
    lastGood.save(config)
    return { config, problems }
  })
}
