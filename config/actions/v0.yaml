step: {rtts: 1, floor_ms: 20, ceiling_ms: 400}
choices: ["*0.5", "*0.75", "*0.9", "*0.97", "0", "*1.03", "*1.1", "*1.33", "*2"]
pick: mean
