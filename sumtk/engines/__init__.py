"""Running a network: the rules of search, and the engines that follow them in torch and on ONNX Runtime."""
