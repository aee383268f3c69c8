name: gym
