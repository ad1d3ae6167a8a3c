name: Hardware report
description: Say how Kiln does on your GPU or system. A report that all is well helps as much as one of a failure.
title: "Hardware report: "
body:
  - type: markdown
    attributes:
      value: |
        Run `kiln-info --self-test`, or in a checkout `make self-test`. It takes about a minute for each device, and writes
        `kiln-report.txt`: versions, devices, verdicts, and the source of whatever failed. It holds none of your own code,
        but may hold paths and Kiln's environment variables, so read it first.
  - type: input
    id: machine
    attributes:
      label: Machine
      placeholder: MacBook Air with an M2, macOS 15.3
    validations:
      required: true
  - type: textarea
    id: report
    attributes:
      label: kiln-report.txt
      description: Drag the file here. If Kiln did not build, paste the end of the build's output instead.
    validations:
      required: true
  - type: textarea
    id: more
    attributes:
      label: Anything else
      description: How you installed Kiln, and the result of `make test` if you ran it.
