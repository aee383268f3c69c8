name: smollm
